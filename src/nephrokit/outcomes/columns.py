"""The definitions of the columns in the tables of outcomes."""

from nephrokit.cohorts.columns import STUDY_COLUMNS
from nephrokit.outcomes.questions import QUESTIONS, STAGE
from nephrokit.outputs.columns import COLUMNS, Column

OUTCOME_COLUMNS = (
    COLUMNS
    | STUDY_COLUMNS
    | QUESTIONS
    | {
        STAGE: Column("CKD stage", "The median of the predicted stages, from 1 to 5"),
        "outcome": Column("Outcome", "What is predicted"),
        "predictor": Column("Predictor", "The model, or the pathologist's fibrosis score alone"),
        "patients": Column("Patients", "Those with a known outcome, each scored while held out"),
        "positives": Column("Yes", "Those of them for whom the answer is yes"),
        "auc": Column("AUC", "Area under the ROC curve; for the stage, the mean over its steps"),
        "accuracy": Column("Accuracy", "The share called right, at a probability of 0.5"),
        "f1": Column("F1", "F1 for yes; for the stage, the mean over the stages"),
        "mcc": Column("MCC", "Matthews correlation; empty if all are called alike"),
        "kappa": Column("Kappa", "Cohen's kappa, unweighted"),
        "brier": Column("Brier", "The mean squared error of the probabilities"),
        "model_gain": Column("Model's gain", "The model's AUC less this one, on these patients"),
    }
    | {
        f"{name}_ci_{end}": Column(end, f"The {end} end of the 95% bootstrap interval of {name}")
        for name in ("auc", "model_gain")
        for end in ("low", "high")
    }
)
