"""Runs a plugin inside a component. It rests on the internals of the pinned componentize-py, and imports only there."""
