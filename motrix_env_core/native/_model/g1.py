"""The links of the Unitree G1 that the hosts track."""

_LIMBS = ("hip_roll", "knee", "ankle_roll"), ("shoulder_roll", "elbow", "wrist_yaw")
_LEGS, _ARMS = (tuple(f"{side}_{link}_link" for side in ("left", "right") for link in limb) for limb in _LIMBS)
G1_BODIES = ("pelvis", *_LEGS, "torso_link", *_ARMS)
G1_EXTREMITIES = _LEGS[2::3] + _ARMS[2::3]
