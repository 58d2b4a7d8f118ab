"""Import these from their homes instead."""

from .._formats.fields import JointQuantity
from .model_reference import for_joint

__all__ = ["JointQuantity", "for_joint"]
