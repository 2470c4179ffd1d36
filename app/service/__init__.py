"""The use cases. Each is a blocking function of a `Service` and a `Caller`, and knows no HTTP.

They check the caller's rights and their own input, and refuse with `app.errors.ServiceError`.
"""
