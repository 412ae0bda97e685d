-- Today's name stands in where none is known for the day.
SELECT symbol, coalesce(dated.name, stock_list.name) AS name
FROM (SELECT symbol, arg_max(name, first_day) AS name FROM stock_names WHERE first_day <= $day GROUP BY symbol) AS dated
FULL JOIN stock_list USING (symbol)
