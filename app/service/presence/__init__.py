"""Who was where: recording calls, and reading sightings, attendance and visitors."""
