"""Which of the gains that a policy declares should replace a model's."""

import math
import warnings
from collections.abc import Mapping

_ROUNDING = 5.001e-4  # mjlab and BeyondMimic write three decimals
Settings = Mapping[str, Mapping[str, float]]
"""By field of a ServoCfg, then by joint."""


def gains_to_set(declared: Settings, present: Settings, passive: Mapping[str, float], users: Settings) -> Settings:
    """`present` are the servos' own, and `passive` is the joints' other damping. What `users` sets is left out."""
    gains: dict[str, dict[str, float]] = {field: {} for field in present}
    unknown, doubled = [], []
    for field, values in declared.items():
        for joint, value in values.items():
            own = present[field].get(joint)
            # where the model agrees, it has the digits that the export dropped
            if joint in users[field] or (own is not None and abs(own - value) <= _ROUNDING):
                continue
            if _is_no_gain(declared, joint):
                unknown.append(joint)
            elif (
                field == "damping" and passive[joint] and math.isclose((own or 0) + passive[joint], value, rel_tol=0.02)
            ):
                gains[field][joint] = own or 0  # this model keeps the same damping outside the servo
            else:
                gains[field][joint] = value
                if field == "damping" and passive[joint] > value / 4:
                    doubled.append(joint)
    if unknown:
        _warn(f"the policy's file has no true gains for {unknown[0]}, so those of the model stay. Check them")
    if doubled:
        _warn(f"the model damps {doubled[0]} outside its servo, which adds to the damping that the policy declares")
    return gains


def _is_no_gain(declared: Settings, joint: str) -> bool:
    """Exporters write an actuator's raw parameters, whatever its kind."""
    stiffness, damping = (declared.get(field, {}).get(joint) for field in ("stiffness", "damping"))
    is_explicit_in_isaac = stiffness == 0 and not damping
    is_motor = (stiffness, damping) == (1, 0)
    is_velocity_servo = stiffness == damping != 0
    # mjlab negates a bias that a DC motor does not have, and takes its resistance for a stiffness.
    is_dc_motor = damping == 0 and math.copysign(1, damping) < 0
    return is_explicit_in_isaac or is_motor or is_velocity_servo or is_dc_motor


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=6)
