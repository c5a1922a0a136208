"""The console, the widget, and the live stream that both follow."""
