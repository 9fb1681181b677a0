"""`python -m causalwire`."""

from causalwire.cli import main

if __name__ == "__main__":
    main()
