"""The definition of each heading and outcome in the grasp track's tables."""

from benchgate.grasp.data import Status

OUTCOMES = {
    Status.SUCCESS.label: "The gripper keeps hold of the object.",
    Status.COLLISION_WITH_GROUND.label: "The open gripper starts inside the ground.",
    Status.COLLISION_WITH_OBJECT.label: "The open gripper starts inside the object.",
    Status.OBJECT_UNTOUCHED.label: "The fingers close without touching the object.",
    Status.OBJECT_FALLEN.label: "The fingers touch the object, but do not keep hold of it.",
    Status.TIME_OUT.label: "The simulation did not end within its limit.",
    Status.NOT_SIMULATED.label: "The object's model could not be used. It counts as a failure.",
    Status.SIMULATOR_CRASHED.label: "The simulator died or hung. It counts as a failure.",
}
LABELS = {
    "epoch": "The training epoch. For the last, its number when this ran.",
    "engine": "The simulator, where it is not GPNet's; these rates are not GPNet's protocol.",
    "gripper": "The simulated gripper, or its model's file.",
    "test": "What a grasp must pass.",
    "hold": "The fingers close without gravity, and the object must then hang in them.",
    "lift": "The fingers close under gravity and rise 0.15 m, and the object must come along.",
    "views": "How many of the epoch's views are in the mean.",
    "shape": "The object's name.",
    "grasps": "How many predictions were scored, after any suppression.",
    "outcome": "How a simulated grasp ended.",
    "score above": "Only the grasps with a higher score than this are counted in the row.",
    "sim success": "The share of those grasps that lift the object in simulation.",
    "rule success": "The share of those grasps that match a positive annotation.",
    "rule": "Whether a grasp is near a positive annotation, in both distance and angle.",
    "matched": "Near a positive annotation.",
    "not matched": "Near no positive annotation.",
    "label": "What the file of grasps itself says of each.",
    "positive": "Labelled a success in the file.",
    "not positive": "Labelled a failure in the file.",
    "lifted": "Grasps that succeed in simulation.",
    "not lifted": "Grasps that end in any other way.",
    **OUTCOMES,
}
