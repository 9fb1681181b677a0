"""The speed of the whole product, through every interface."""
