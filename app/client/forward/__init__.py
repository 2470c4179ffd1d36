"""`kedface forward`: passing events on to a webhook or an MQTT broker."""
