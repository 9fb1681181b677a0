"""Conversion to and from protobuf, for both ends of a call."""
