"""python -m icdseq, which is also how torchrun starts it."""

from icdseq.cli import main

main()
