"""`python -m causalwire`."""

from causalwire.cli import program

if __name__ == "__main__":
    program()
