"""Simulators behind one protocol, `engine.Engine`, and the objects and grippers that they take."""
