"""The services that kedface is compared with. They use nothing of kedface."""
