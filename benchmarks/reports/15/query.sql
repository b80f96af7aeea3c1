-- The kits that one part is a member of.
select p1_0.id,p1_0.label from part p1_0 where 31 in (select c1_0.part_id from kit_content c1_0 where p1_0.id=c1_0.kit_id);
