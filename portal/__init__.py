"""The project itself: settings, routes, processes, the sandbox and the demo."""
