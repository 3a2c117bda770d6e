// The array operations, with their operands. Each works along the numbers in an env's row.
//
// An operand is a run of numbers for each env: (name, type, length, axis). Its length is FIXED, or
// that many for EACH item (a body, a joint, a column), on whose count the operands must agree, or
// ANY multiple of it. IN is read, OUT is written, and UPDATE is both. A SETTING is read, and is the
// same for all envs. A FRAME is one integer, which a call checks against the clip's length.
//
// A truth value is the float 1 or 0, and QUATS are wxyz.
// NOLINTBEGIN
// clang-format off

// arithmetic.h
OP(copy, OUT(out, FLOATS, 1, EACH) IN(values, FLOATS, 1, EACH))
OP(add, OUT(out, FLOATS, 1, EACH) IN(a, FLOATS, 1, EACH) IN(b, FLOATS, 1, EACH))
OP(subtract, OUT(out, FLOATS, 1, EACH) IN(a, FLOATS, 1, EACH) IN(b, FLOATS, 1, EACH))
OP(multiply, OUT(out, FLOATS, 1, EACH) IN(a, FLOATS, 1, EACH) IN(b, FLOATS, 1, EACH))
OP(at_most, OUT(out, FLOATS, 1, EACH) IN(values, FLOATS, 1, EACH) IN(limit, FLOATS, 1, EACH))
OP(at_least, OUT(out, FLOATS, 1, EACH) IN(values, FLOATS, 1, EACH) IN(limit, FLOATS, 1, EACH))
OP(scale, OUT(out, FLOATS, 1, EACH) IN(values, FLOATS, 1, EACH) IN(factor, FLOATS, 1, FIXED))
OP(clear_where, UPDATE(out, FLOATS, 1, EACH) IN(when, FLOATS, 1, FIXED))
OP(large_squares, OUT(out, FLOATS, 1, FIXED) IN(values, FLOATS, 1, ANY))

// joints.h
OP(squared_difference, OUT(out, FLOATS, 1, FIXED) IN(a, FLOATS, 1, EACH) IN(b, FLOATS, 1, EACH))
OP(soft_limit_excess, OUT(out, FLOATS, 1, FIXED) IN(position, FLOATS, 1, EACH) SETTING(lower, FLOATS, 1, EACH)
   SETTING(upper, FLOATS, 1, EACH) SETTING(soft_limit, FLOATS, 1, FIXED))
OP(hard_limit_excess, OUT(out, FLOATS, 1, FIXED) IN(position, FLOATS, 1, EACH) SETTING(lower, FLOATS, 1, EACH)
   SETTING(upper, FLOATS, 1, EACH))
OP(largest_magnitude, OUT(out, FLOATS, 1, FIXED) IN(values, FLOATS, 1, ANY))
OP(count_contacts, OUT(out, FLOATS, 1, FIXED) IN(forces, FLOATS, 1, ANY) SETTING(width, INTEGERS, 1, FIXED)
   SETTING(threshold, FLOATS, 1, FIXED))

// bodies.h
OP(translate, OUT(out, FLOATS, 3, EACH) IN(positions, FLOATS, 3, EACH) IN(shift, FLOATS, 3, FIXED))
OP(squared_angles, OUT(out, FLOATS, 1, FIXED) IN(a, QUATS, 4, EACH) IN(b, QUATS, 4, EACH))
OP(squared_asin_angles, OUT(out, FLOATS, 1, FIXED) IN(a, QUATS, 4, EACH) IN(b, QUATS, 4, EACH))
OP(weighted_sum, OUT(out, FLOATS, 1, FIXED) IN(values, FLOATS, 1, EACH) SETTING(weights, FLOATS, 1, EACH))
OP(weighted_largest, OUT(out, FLOATS, 1, FIXED) IN(values, FLOATS, 1, EACH) SETTING(weights, FLOATS, 1, EACH))

// motion.h
OP(locate_frames, FRAME(frame))
OP(measure_bodies, OUT(position, FLOATS, 1, EACH) OUT(orientation, FLOATS, 1, EACH) OUT(lin_vel, FLOATS, 1, EACH)
   OUT(ang_vel, FLOATS, 1, EACH) OUT(height, FLOATS, 1, EACH)
   IN(clip_anchor_pos, FLOATS, 3, FIXED) IN(clip_anchor_quat, QUATS, 4, FIXED)
   IN(robot_anchor_pos, FLOATS, 3, FIXED) IN(robot_anchor_quat, QUATS, 4, FIXED)
   IN(clip_pos, FLOATS, 3, EACH) IN(clip_quat, QUATS, 4, EACH)
   IN(clip_lin_vel, FLOATS, 3, EACH) IN(clip_ang_vel, FLOATS, 3, EACH)
   IN(robot_pos, FLOATS, 3, EACH) IN(robot_quat, QUATS, 4, EACH)
   IN(robot_lin_vel, FLOATS, 3, EACH) IN(robot_ang_vel, FLOATS, 3, EACH) IN(seen_next, FLOATS, 1, ANY))

// links.h
OP(free_link, OUT(quat, QUATS, 4, FIXED) OUT(ang_vel, FLOATS, 3, FIXED)
   IN(orientation, QUATS, 4, FIXED) IN(spin, FLOATS, 3, FIXED))
OP(follow_joint, OUT(pos, FLOATS, 3, FIXED) OUT(quat, QUATS, 4, FIXED)
   OUT(lin_vel, FLOATS, 3, FIXED) OUT(ang_vel, FLOATS, 3, FIXED)
   IN(parent_pos, FLOATS, 3, FIXED) IN(parent_quat, QUATS, 4, FIXED)
   IN(parent_lin_vel, FLOATS, 3, FIXED) IN(parent_ang_vel, FLOATS, 3, FIXED)
   IN(position, FLOATS, 1, FIXED) IN(velocity, FLOATS, 1, FIXED)
   SETTING(offset, FLOATS, 3, FIXED) SETTING(rotation, QUATS, 4, FIXED) SETTING(axis, FLOATS, 3, FIXED)
   SETTING(reference, FLOATS, 1, FIXED) SETTING(slides, INTEGERS, 1, FIXED))

// observe.h
OP(relative_orientation, OUT(out, QUATS, 4, FIXED) IN(frame, QUATS, 4, FIXED) IN(orientation, QUATS, 4, FIXED))
OP(positions_from, OUT(out, FLOATS, 3, EACH) IN(origin, FLOATS, 3, FIXED) IN(frame, QUATS, 4, FIXED)
   IN(positions, FLOATS, 3, EACH))
OP(columns_from, OUT(out, FLOATS, 6, EACH) IN(frame, QUATS, 4, FIXED) IN(orientations, QUATS, 4, EACH))
OP(rows_from, OUT(out, FLOATS, 6, EACH) IN(frame, QUATS, 4, FIXED) IN(orientations, QUATS, 4, EACH))

// random.h
OP(step_key, OUT(key, WORDS, 1, FIXED) SETTING(stream, INTEGERS, 1, FIXED) IN(env, INTEGERS, 1, FIXED)
   IN(episode, INTEGERS, 1, FIXED) IN(step, INTEGERS, 1, FIXED))
OP(add_keyed_noise, OUT(out, FLOATS, 1, EACH) IN(values, FLOATS, 1, EACH) IN(key, WORDS, 1, FIXED)
   SETTING(first_column, INTEGERS, 1, FIXED) SETTING(amplitude, FLOATS, 1, FIXED))
OP(add_splitmix_noise, UPDATE(values, FLOATS, 1, ANY) IN(state, INTEGERS, 1, FIXED) IN(amplitude, FLOATS, 1, FIXED)
   IN(when, FLOATS, 1, FIXED))

// reset.h
OP(draw_start_frame, OUT(frame, INTEGERS, 1, FIXED) IN(key, WORDS, 1, FIXED) SETTING(cdf, DOUBLES, 1, ANY))
OP(settle_start_frame, UPDATE(frame, INTEGERS, 1, FIXED) IN(key, WORDS, 1, FIXED) IN(first, INTEGERS, 1, FIXED)
   IN(last, INTEGERS, 1, FIXED) SETTING(start_at_zero, DOUBLES, 1, FIXED))
OP(start_base, OUT(base, FLOATS, 13, FIXED) IN(key, WORDS, 1, FIXED) IN(clip_base, FLOATS, 13, FIXED)
   SETTING(noise, DOUBLES, 12, FIXED))
OP(start_joints, OUT(position, FLOATS, 1, EACH) IN(key, WORDS, 1, FIXED) IN(clip_position, FLOATS, 1, EACH)
   SETTING(lower, FLOATS, 1, EACH) SETTING(upper, FLOATS, 1, EACH) SETTING(noise, DOUBLES, 1, FIXED))

// clang-format on
// NOLINTEND
