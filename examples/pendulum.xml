<mujoco model="pendulum">
  <compiler angle="radian"/>
  <worldbody>
    <body name="stand" pos="0 0 1">
      <geom type="sphere" size="0.05" contype="0" conaffinity="0"/>
      <body name="arm">
        <joint name="hinge" axis="0 1 0" range="-3 3" armature="0.01"/>
        <geom type="capsule" fromto="0 0 0 0 0 -0.4" size="0.02" contype="0" conaffinity="0"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position name="hinge" joint="hinge" kp="20" kv="0.5" ctrlrange="-3 3" forcerange="-20 20"/>
  </actuator>
</mujoco>
