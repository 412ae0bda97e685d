"""Reading brokers' statements (交割单 and 对账单)."""
