"""Work: composing, submitting and following jobs, and reading their output."""
