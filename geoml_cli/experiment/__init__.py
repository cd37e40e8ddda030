"""The only code that joins the stages: run, audit and predict."""
