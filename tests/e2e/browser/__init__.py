"""The console and the widget in Chromium. A package, so that its tests share one browser."""
