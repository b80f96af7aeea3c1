-- A join whose key is a cast.
SELECT count(*) FROM omim o JOIN go_cc cc ON cc._id = o._id JOIN genes g ON g._id = CAST(o.omim_id AS int) - 100000;
