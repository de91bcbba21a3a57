"""Survey statistics: correcting a whole batch's totals and percentiles by a checked sample."""
