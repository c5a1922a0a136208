"""The relay: it delivers the feed to webhooks and to OpenTelemetry, at least once."""
