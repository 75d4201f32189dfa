"""The objective, the step that minimises it, the loop and the devices that it runs on."""
