CREATE TABLE payments (id int PRIMARY KEY, note text);
CREATE TABLE account AS SELECT 0 AS balance;
