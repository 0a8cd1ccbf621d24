"""Find out why an accurate, confident model is wrong, from its predictions, its layers or its answers.

Importing this package loads NumPy only. PyTorch is used when it is handed a PyTorch model.
"""

from antehoc.studies.shortcut.batches import Batches
from antehoc.studies.shortcut.claims import Claim, check_claims
from antehoc.studies.shortcut.entailment import Entailment
from antehoc.studies.shortcut.entropy import group_by_meaning, semantic_entropy, string_entropy
from antehoc.studies.shortcut.interventions import Ablation, Patching, ablate, ablate_each, patch, patch_each
from antehoc.studies.shortcut.layer import Layer
from antehoc.studies.shortcut.predictions import GroupAccuracy, flip_rate, group_accuracy, log_loss
from antehoc.studies.shortcut.probing import Probing, probe
from antehoc.studies.shortcut.risk import RiskCoverage, risk_coverage
from antehoc.studies.shortcut.superposition import reconstruction_error

__all__ = [
    "Ablation",
    "Batches",
    "Claim",
    "Entailment",
    "GroupAccuracy",
    "Layer",
    "Patching",
    "Probing",
    "RiskCoverage",
    "ablate",
    "ablate_each",
    "check_claims",
    "flip_rate",
    "group_accuracy",
    "group_by_meaning",
    "log_loss",
    "patch",
    "patch_each",
    "probe",
    "reconstruction_error",
    "risk_coverage",
    "semantic_entropy",
    "string_entropy",
]
