"""A whole study: plan, run, score, save, audit, batches and gates."""
