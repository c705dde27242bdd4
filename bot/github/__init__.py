"""GitHub: the job's environment, events, what people type there, and the REST API."""
