"""The link to a Modbus relay board or PLC."""
