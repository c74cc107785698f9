WORD = "imported late"
