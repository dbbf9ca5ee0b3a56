"""Input as blocks of doubles, and the loops that run over them."""
