"""GRASPA's scores, for a lab's folder of results and for graspgym's own runs alike."""
