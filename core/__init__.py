"""What every app needs, and no app's models: background work, taking turns, errors, encryption and formats."""
