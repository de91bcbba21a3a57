"""MAP oracles and Frank-Wolfe marginals, for any discrete model."""
