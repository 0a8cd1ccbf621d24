task: next_number
custom_dataset: !function next_number.dataset
test_split: test
output_type: multiple_choice
doc_to_text: "{{start}}"
doc_to_choice: choices
doc_to_target: answer
metric_list:
  - metric: acc
    aggregation: mean
    higher_is_better: true
