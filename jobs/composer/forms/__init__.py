"""The form's view of one component's directives, in each scheduler's terms."""
