from .structures import eight_tests as eight_tests
from .structures import hepatitis as hepatitis
from .trees import RandomTree as RandomTree
from .trees import random_tree as random_tree
