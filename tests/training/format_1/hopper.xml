<mujoco>
  <compiler angle="radian"/>
  <option iterations="5" ls_iterations="8" integrator="implicitfast"/>
  <default>
    <geom type="capsule" size=".04" conaffinity="0"/>
    <joint axis="0 1 0" range="-1 1" armature=".02"/>
    <position kp="50" kv="2" forcerange="-40 40"/>
  </default>
  <worldbody>
    <geom type="plane" size="0 0 .1" conaffinity="1"/>
    <body name="trunk" pos="0 0 .95">
      <freejoint/>
      <geom fromto="0 0 0 0 0 -.3"/>
      <body name="thigh" pos="0 0 -.3">
        <joint name="hip"/>
        <geom fromto="0 0 0 0 0 -.3"/>
        <body name="shin" pos="0 0 -.3">
          <joint name="knee"/>
          <geom fromto="0 0 0 0 0 -.3"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position name="hip" joint="hip"/>
    <position name="knee" joint="knee"/>
  </actuator>
</mujoco>
