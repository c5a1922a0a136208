"""One page of findings: from a history with quotations, or from live records with links."""
