"""Builds the Python plugin in the current directory. `insula plugin build` runs this."""

import sys

OLDEST = (3, 11)

if __name__ == "__main__":
    # Nothing in this file may need a newer Python than the one that it complains about.
    if sys.version_info < OLDEST:
        sys.exit(
            "error: a plugin needs Python 3.11 or later to build, and `python3` is "
            + sys.version.split()[0]
            + ".\nInstall a newer one, and put it first on your PATH."
        )
    sys.dont_write_bytecode = True
    from insula_build.command import main

    sys.exit(main())
