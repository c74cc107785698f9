"""Runs a plugin inside a component. It rests on the internals of the pinned componentize-py."""
