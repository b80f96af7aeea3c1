-- A join that starts from the part.
SELECT p.id, p.label FROM part p JOIN kit_content c ON c.kit_id = p.id WHERE c.part_id = 31;
