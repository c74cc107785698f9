import insula

world = insula.World("plugin-name", description="Greets people.")


@world.tool(tags=["read"])
def greet(name: str) -> str:
    """Makes a greeting.

    Args:
        name: Whom to greet.
    """
    return f"Hello, {name}!"
