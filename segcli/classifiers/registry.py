"""Every classifier, by the name that model files know it by."""

from segcli.classifiers.classifier import Classifier
from segcli.registry import Registry

CLASSIFIERS: Registry[Classifier] = Registry(
    "classifier",
    {
        "look": "segcli.classifiers.perceptrons:Perceptrons",
        "auto-context": "segcli.classifiers.auto_context:AutoContext",
        "pretrained": "segcli.classifiers.probe:Probe",
        "deep": "segcli.classifiers.deep:DeepClassifier",
        "deep-stack": "segcli.classifiers.deep_stack:DeepStack",
        "prior": "segcli.classifiers.probability_map:ProbabilityMap",
        "sam": "segcli.classifiers.sam:Sam",
    },
)
