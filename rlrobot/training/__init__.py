"""From settings to a policy: one trainer, whose episodes come from a simulator or a device."""
