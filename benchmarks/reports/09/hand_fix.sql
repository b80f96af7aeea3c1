-- Both conditions name the ticket.
SELECT n.* FROM notes n JOIN tickets t ON t.id = n.ticket_id WHERE t.duplicate_of_id = 777 OR t.id = 777;
