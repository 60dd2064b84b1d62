"""The wording of the hypotheses that finite and infinite chains share."""

VALID = "the transition probabilities are valid"
IRREDUCIBLE = "the chain is irreducible"
REVERSIBLE = "the chain is reversible"
