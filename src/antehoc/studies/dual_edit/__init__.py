"""Does the direction that is cheapest in a model's Fisher metric suppress loops at a lower KL?

The methods are ordinary functions of a model and its cases; `stages` connects them to a plan.
"""
