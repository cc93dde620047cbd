"""All families that a function's name and parameters select."""

from nnviz.code_check.families.convolution import create_convolution_families
from nnviz.code_check.families.dense import create_dense_families
from nnviz.code_check.families.regularization import create_regularization_families
from nnviz.code_check.families.training import create_training_families
from nnviz.code_check.families.updates import create_update_families

FAMILIES = {  # the first record that matches a function counts
    **create_convolution_families(),
    **create_regularization_families(),
    **create_dense_families(),
    **create_update_families(),
    **create_training_families(),
}
